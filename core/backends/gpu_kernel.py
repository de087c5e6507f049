"""The fused GPU kernel computes the forward pass, the loss and the gradient, in Triton.

One program takes one particle over one tile of rows, a strip at a time, and keeps the activations in registers. It
adds to sums of its own, so there are no atomics, and the tiles' sums are added afterwards in a fixed order.

Only the inputs that a particle reads are loaded, sixteen at a time. A layer is one block for the tensor cores, which
multiply nothing smaller than sixteen units, so its dead units are zeros that cost no more than its padding does.
"""

import triton
import triton.language as tl

from ergocert.core import losses, network

LEAST_BLOCK = 16
_INPUTS_AT_ONCE = tl.constexpr(LEAST_BLOCK)
_LEAKY_SLOPE = tl.constexpr(network.LEAKY_SLOPE)
_SQUARE, _ABSOLUTE, _LOGISTIC = map(tl.constexpr, (losses.SQUARE, losses.ABSOLUTE, losses.LOGISTIC))
# Triton would compile again for other values, and R̂ must be one function with or without its gradient.
RUN_TIME_NUMBERS = ("rows", "tile_rows", "inputs", "width", "outputs", "size", "wants_gradients", "wants_predictions")


@triton.jit
def _multiply(left: tl.tensor, right: tl.tensor) -> tl.tensor:
    """Multiply two matrices by three TF32 products, which together are about as exact as float32."""
    return tl.dot(left, right, input_precision="tf32x3")


@triton.jit
def _softplus(x: tl.tensor) -> tl.tensor:
    return tl.maximum(x, 0.0) + tl.log(1.0 + tl.exp(-tl.abs(x)))


@triton.jit
def _activate(sums: tl.tensor, ACTIVATION: tl.constexpr) -> tl.tensor:
    if ACTIVATION == "relu":
        values = tl.maximum(sums, 0.0)
    elif ACTIVATION == "leaky_relu":
        values = tl.maximum(sums, sums * _LEAKY_SLOPE)
    elif ACTIVATION == "tanh":
        decay = tl.exp(-2.0 * tl.abs(sums))
        values = tl.where(sums > 0.0, 1.0 - decay, decay - 1.0) / (1.0 + decay)
    else:
        values = _softplus(sums)
    return values


# Turn the loss's slopes at the units' values into its slopes at their sums.
@triton.jit
def _through_activation(values: tl.tensor, slopes: tl.tensor, ACTIVATION: tl.constexpr) -> tl.tensor:
    if ACTIVATION == "relu":
        slopes = tl.where(values > 0.0, slopes, 0.0)
    elif ACTIVATION == "leaky_relu":
        slopes = tl.where(values > 0.0, slopes, slopes * _LEAKY_SLOPE)
    elif ACTIVATION == "tanh":
        slopes = slopes * (1.0 - values * values)
    else:
        slopes = slopes * (1.0 - tl.exp(-values))
    return slopes


# Return each output's term of the loss, and the loss's slope at that output.
@triton.jit
def _losses_and_slopes(
    outputs: tl.tensor, targets: tl.tensor, is_output: tl.tensor, LOSS: tl.constexpr, TILT: tl.constexpr
) -> tl.tuple:
    errors = outputs - targets
    if LOSS == _SQUARE:
        terms, slopes = errors * errors, 2.0 * errors
    elif LOSS == _ABSOLUTE:
        terms, slopes = tl.abs(errors), tl.where(errors > 0.0, 1.0, tl.where(errors < 0.0, -1.0, 0.0))
        terms, slopes = terms + TILT * errors, slopes + TILT
    elif LOSS == _LOGISTIC:
        wrongness = -outputs * targets
        terms = _softplus(wrongness)
        slopes = -targets * tl.exp(wrongness - terms)
    else:
        shifted = outputs - tl.max(tl.where(is_output, outputs, -float("inf")), axis=0)[None, :]
        shifted = tl.where(is_output, shifted, 0.0)
        log_chances = shifted - tl.log(tl.sum(tl.where(is_output, tl.exp(shifted), 0.0), axis=0))[None, :]
        terms, slopes = -log_chances * targets, tl.exp(log_chances) - targets
    return terms, slopes


@triton.jit
def _layer(
    start: tl.tensor, units: tl.tensor, fan_in: tl.tensor, sources: tl.tensor, is_source: tl.tensor, UNITS: tl.constexpr
) -> tl.tuple:
    """Return the indices of a layer's weights [units, sources] and of its biases, each with a mask of which exist."""
    unit = tl.arange(0, UNITS)
    firsts, is_unit = start + unit * (fan_in + 1), unit < units
    return firsts[:, None] + sources[None, :], is_unit[:, None] & is_source[None, :], firsts + fan_in, is_unit


@triton.jit
def _later_layer(
    LAYER: tl.constexpr, sizes: tl.tuple, DEPTH: tl.constexpr, WIDTH: tl.constexpr, OUTPUTS: tl.constexpr
) -> tl.tuple:
    """Return the indices and masks of the weights and biases in the layer that reads hidden layer LAYER."""
    inputs, width, outputs = sizes
    start, sources = width * (inputs + 1) + LAYER * width * (width + 1), tl.arange(0, WIDTH)
    if LAYER == DEPTH - 1:
        places = _layer(start, outputs, width, sources, sources < width, OUTPUTS)
    else:
        places = _layer(start, width, width, sources, sources < width, WIDTH)
    return places


@triton.jit
def _some_inputs(columns: tl.tensor, read: tl.tuple, first: tl.tensor, strip: tl.tuple) -> tl.tuple:
    """Load the next block of the inputs that a particle reads: their indices, a mask, and values [inputs, rows]."""
    (names, count), (rows, row, is_row) = read, strip
    place = first + tl.arange(0, _INPUTS_AT_ONCE)
    sources = tl.load(names + place, place < count, 0)
    values = tl.load(columns + sources[:, None] * rows + row[None, :], (place < count)[:, None] & is_row[None, :], 0.0)
    return sources, place < count, values


@triton.jit
def _add(sums: tl.tensor, exists: tl.tensor, values: tl.tensor) -> None:
    """Add `values` to the sums in memory, where `exists` is true.

    Several threads may hold one of these sums, and all must have read it before any writes.
    """
    totals = tl.load(sums, exists, 0.0) + values
    tl.debug_barrier()
    tl.store(sums, totals, exists)


@triton.jit
def _back_through_layers(
    weights: tl.tensor,
    gradients: tl.tensor,
    hidden: tl.tuple,
    slopes: tl.tensor,
    sizes: tl.tuple,
    DEPTH: tl.constexpr,
    WIDTH: tl.constexpr,
    OUTPUTS: tl.constexpr,
    ACTIVATION: tl.constexpr,
) -> tl.tensor:
    """Add the later layers' gradients, and give the slopes at the first layer's sums."""
    for layer in tl.static_range(DEPTH - 1, -1, -1):
        places, exists, biases, is_unit = _later_layer(layer, sizes, DEPTH, WIDTH, OUTPUTS)
        _add(gradients + places, exists, _multiply(slopes, tl.trans(hidden[layer])))
        _add(gradients + biases, is_unit, tl.sum(slopes, axis=1))
        slopes = _multiply(tl.trans(tl.load(weights + places, exists, 0.0)), slopes)
        slopes = _through_activation(hidden[layer], slopes, ACTIVATION)
    return slopes


# Compute one particle's loss on one tile of rows, and its gradient and predictions if they are wanted.
@triton.jit(do_not_specialize=RUN_TIME_NUMBERS)
def kernel(
    columns: tl.tensor,  # [inputs, rows]
    targets: tl.tensor,  # [outputs, rows]
    weights: tl.tensor,  # [particles, size]
    read_inputs: tl.tensor,  # [particles, inputs], of which the first `read_counts` are meant
    read_counts: tl.tensor,
    loss_sums: tl.tensor,  # [particles, tiles]
    gradient_sums: tl.tensor,  # [particles, tiles, size], added to
    predictions: tl.tensor,  # [particles, outputs, rows]
    output_bound: tl.tensor,
    rows: tl.tensor,
    tile_rows: tl.tensor,
    inputs: tl.tensor,
    width: tl.tensor,  # of the first layer, which with no hidden one is the last
    outputs: tl.tensor,
    size: tl.tensor,
    wants_gradients: tl.tensor,
    wants_predictions: tl.tensor,
    DEPTH: tl.constexpr,
    WIDTH: tl.constexpr,
    OUTPUTS: tl.constexpr,
    STRIP: tl.constexpr,
    ACTIVATION: tl.constexpr,
    LOSS: tl.constexpr,
    TILT: tl.constexpr,
) -> None:
    particle, tile = tl.program_id(0).to(tl.int64), tl.program_id(1)
    program, sizes = particle * tl.num_programs(1) + tile, (inputs, width, outputs)
    ours, gradients = weights + particle * size, gradient_sums + program * size
    count = tl.load(read_counts + particle)
    read, total = (read_inputs + particle * inputs, count), tl.zeros([STRIP], tl.float64)
    unit, output = tl.arange(0, WIDTH), tl.arange(0, OUTPUTS).to(tl.int64)[:, None]
    first_biases = unit * (inputs + 1) + inputs

    start = tile * tile_rows
    while start < tl.minimum((tile + 1) * tile_rows, rows):
        row = start + tl.arange(0, STRIP)
        strip, is_real = (rows, row, row < rows), (output < outputs) & (row < rows)[None, :]
        sums = tl.zeros([WIDTH, STRIP], tl.float32) + tl.load(ours + first_biases, unit < width, 0.0)[:, None]
        first = 0
        while first < count:
            sources, is_source, values = _some_inputs(columns, read, first, strip)
            first_layer = _layer(0, width, inputs, sources, is_source, WIDTH)
            sums += _multiply(tl.load(ours + first_layer[0], first_layer[1], 0.0), values)
            first += _INPUTS_AT_ONCE
        hidden: tl.tuple = ()
        for layer in tl.static_range(DEPTH):
            hidden = hidden + (_activate(sums, ACTIVATION),)  # noqa: RUF005
            places, exists, biases, is_unit = _later_layer(layer, sizes, DEPTH, WIDTH, OUTPUTS)
            sums = _multiply(tl.load(ours + places, exists, 0.0), hidden[layer])
            sums += tl.load(ours + biases, is_unit, 0.0)[:, None]

        clipped = tl.minimum(tl.maximum(sums, -output_bound), output_bound)
        truths = tl.load(targets + output * rows + row[None, :], is_real, 0.0)
        terms, slopes = _losses_and_slopes(clipped, truths, output < outputs, LOSS, TILT)
        total += tl.sum(tl.where(is_real, terms, 0.0), axis=0).to(tl.float64)
        if wants_predictions:
            tl.store(predictions + (particle * outputs + output) * rows + row[None, :], clipped, is_real)
        if wants_gradients:
            last = tl.where(is_real & (tl.abs(sums) <= output_bound), slopes, 0.0)
            at_first = _back_through_layers(ours, gradients, hidden, last, sizes, DEPTH, WIDTH, OUTPUTS, ACTIVATION)
            _add(gradients + first_biases, unit < width, tl.sum(at_first, axis=1))
            again = 0
            while again < count:
                names, is_name, columns_read = _some_inputs(columns, read, again, strip)
                edges = _layer(0, width, inputs, names, is_name, WIDTH)
                _add(gradients + edges[0], edges[1], _multiply(at_first, tl.trans(columns_read)))
                again += _INPUTS_AT_ONCE
        # Another of the program's threads may add to the same sum in the next strip.
        tl.debug_barrier()
        start += STRIP
    tl.store(loss_sums + program, tl.sum(total, axis=0))
