FROM python:3.12-slim AS installed

# A CPU build of torch is gigabytes smaller. For the `gpu` target, pass the index of a CUDA build.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PYTHONUNBUFFERED=1

WORKDIR /source
COPY constraints.txt .
# That index may lack the pinned versions of what torch needs, so those come with the next step.
RUN pip install --constraint constraints.txt --no-deps --index-url "$TORCH_INDEX" torch
COPY . .
RUN pip install --constraint constraints.txt .

# A new volume takes its owner from the folder that it covers, so they are made here.
RUN useradd --create-home --uid 10001 ergocert \
    && install --directory --owner ergocert /home/ergocert/data /home/ergocert/keys
WORKDIR /home/ergocert
ENV ERGOCERT_DATA_DIR=/home/ergocert/data
EXPOSE 8000
CMD ["ergocert", "serve", "--host", "0.0.0.0"]

FROM installed AS gpu
# Triton builds its launcher with a C compiler at run time, and torch sends some dense products through Triton too.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends gcc libc6-dev \
    && rm -r /var/lib/apt/lists/* \
    && install --directory --owner ergocert /home/ergocert/kernels
ENV TRITON_CACHE_DIR=/home/ergocert/kernels
USER 10001
CMD ["ergocert", "worker"]

# The last target is the default.
FROM installed AS cpu
USER 10001
