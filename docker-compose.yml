# echo "POSTGRES_PASSWORD=$(openssl rand -hex 24)" >> .env
# docker compose up --build --wait
# docker compose exec api ergocert keys add TEAM     The published port answers once there is a key.
name: ergocert

x-contained: &contained
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local}

x-environment: &environment
  ERGOCERT_DATABASE_URL: postgresql://ergocert@postgres:5432/ergocert
  ERGOCERT_BROKER_URL: redis://redis:6379/0
  # Whichever process starts first makes it, in a volume that they all share.
  ERGOCERT_SIGNING_KEY_FILE: /home/ergocert/keys/signing-key.pem
  # Kept out of the URL, so that it may hold any character.
  PGPASSWORD: &password ${POSTGRES_PASSWORD:?Put POSTGRES_PASSWORD, a secret of your own, in .env}

x-ergocert: &ergocert
  <<: *contained
  build: .
  init: true
  stop_grace_period: 30s
  # Any other ERGOCERT_* setting goes in .env.
  env_file: [{path: .env, required: false}]
  environment: *environment
  volumes: [signing-key:/home/ergocert/keys]
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-worker: &worker
  <<: *ergocert
  command: [ergocert, worker]
  volumes: [signing-key:/home/ergocert/keys]
  healthcheck:
    test: [CMD, ergocert, workers, --here]
    interval: 30s
    timeout: 20s
    start_period: 60s

services:
  postgres:
    <<: *contained
    image: postgres:17
    user: postgres
    shm_size: 256mb
    environment:
      POSTGRES_USER: ergocert
      POSTGRES_PASSWORD: *password
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, ergocert]
      interval: 5s
      retries: 24

  # Messages only wake workers, so Redis needs to keep nothing.
  redis:
    <<: *contained
    image: redis:7
    user: redis
    command: [redis-server, --port, "6379", --save, "", --appendonly, "no"]
    healthcheck:
      test: [CMD, redis-cli, -p, "6379", ping]
      interval: 5s
      retries: 24

  migrate:
    <<: *ergocert
    restart: "no"
    command: [ergocert, migrate]
    depends_on:
      postgres: {condition: service_healthy}

  api:
    <<: *ergocert
    command: [ergocert, serve, --host, 0.0.0.0, --port, "8000"]
    # Keys travel in the clear over HTTP, so other machines should come through a proxy with TLS.
    ports: ["${PUBLISH_AT:-127.0.0.1:8000}:8000"]
    healthcheck:
      # Straight to the port, whatever HTTP_PROXY says.
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:8000/readyz', trust_env=False).raise_for_status()"]
      interval: 10s
      timeout: 10s
      start_period: 60s

  worker:
    <<: *worker
    environment:
      <<: *environment
      ERGOCERT_DEVICE: cpu

  # docker compose --profile gpu up --build --wait
  gpu-worker:
    <<: *worker
    profiles: [gpu]
    build:
      context: .
      target: gpu
      args:
        TORCH_INDEX: ${GPU_TORCH_INDEX:-https://pypi.org/simple}
    environment:
      <<: *environment
      ERGOCERT_DEVICE: cuda
    # Compiled kernels outlive the container, so that only the first fit of each kind waits for them.
    volumes: [signing-key:/home/ergocert/keys, kernels:/home/ergocert/kernels]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

volumes:
  database:
  kernels:
  signing-key:
