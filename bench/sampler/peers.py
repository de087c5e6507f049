"""NumPyro's NUTS and BlackJAX's adaptive tempered SMC, on a regression task's rows.

Neither can change a network's set of weights, so both get the dense network of the same shape, with a normal prior.
Both get the quickest layout that JAX has for it, an adapted step size and diagonal mass, and learn the noise.
"""

import time
from functools import partial
from itertools import pairwise

import blackjax
import jax
import jax.numpy as jnp
import numpy as np
from blackjax.smc import extend_params, resampling
from jax.flatten_util import ravel_pytree
from numpyro.infer import MCMC, NUTS

WARM_UP, DRAWS = 300, 200
LEAPS, MOVES, KEPT_SHARE, ACCEPTANCE = 30, 2, 0.5, 0.65


def outputs(matrices, inputs):
    for matrix in matrices[:-1]:
        inputs = jax.nn.relu(matrix[:, :-1] @ inputs + matrix[:, -1:])
    return (matrices[-1][:, :-1] @ inputs + matrices[-1][:, -1:])[0]


def nuts(log_prior, log_likelihood, scales, tree_depth):
    kernel = NUTS(potential_fn=lambda one: -log_prior(one) - log_likelihood(one), max_tree_depth=tree_depth)
    chain = MCMC(kernel, num_warmup=WARM_UP, num_samples=DRAWS, progress_bar=False)
    chain.run(jax.random.key(1), init_params=0.5 * scales * jax.random.normal(jax.random.key(0), scales.shape))
    return chain.get_samples(), jnp.full(DRAWS, 1 / DRAWS)


def tempered_smc(log_prior, log_likelihood, scales, particles):
    def sampler(step, mass):
        settings = extend_params({"step_size": step, "inverse_mass_matrix": mass})
        move = partial(blackjax.hmc.build_kernel(), num_integration_steps=LEAPS)
        return blackjax.adaptive_tempered_smc(
            log_prior,
            log_likelihood,
            move,
            blackjax.hmc.init,
            settings,
            resampling.systematic,
            KEPT_SHARE,
            num_mcmc_steps=MOVES,
            batch_size=1,
        )

    advance = jax.jit(lambda key, state, step, mass: sampler(step, mass).step(key, state))
    key, step = jax.random.key(0), 0.1
    state = sampler(jnp.asarray(step), scales**2).init(scales * jax.random.normal(key, (particles, len(scales))))
    while state.tempering_param < 1:
        # A few particles give a poor variance, so it is shrunk towards its mean.
        variances = state.particles.var(axis=0) + 1e-8
        key, one = jax.random.split(key)
        state, info = advance(one, state, step, (variances / variances.mean() + 1) / 2)
        step *= float(np.exp(1.5 * (np.nan_to_num(info.update_info.acceptance_rate).mean() - ACCEPTANCE)))
    return state.particles, state.weights


def run_peer(rows, depth, width, method, setting):
    """`setting` is NUTS's tree depth, or the number of particles."""
    sizes = [rows.inputs.shape[1], *[width] * depth, 1]
    inputs, held_out = (jnp.asarray(rows.inputs[part].T, jnp.float32) for part in (rows.training, rows.held_out))
    targets = jnp.asarray(rows.encoding.scale_targets(rows.outcomes[rows.training])[:, 0], jnp.float32)
    spreads = [jnp.full((units, fan_in + 1), (2 / fan_in) ** 0.5) for fan_in, units in pairwise(sizes)]
    scales, unflatten = ravel_pytree((spreads, jnp.asarray(2.0)))

    def log_likelihood(flat):
        matrices, log_noise = unflatten(flat)
        return (
            -jnp.sum((outputs(matrices, inputs) - targets) ** 2) * jnp.exp(-2 * log_noise) / 2
            - len(targets) * log_noise
        )

    start = time.perf_counter()
    sample = nuts if method == "NUTS" else tempered_smc
    draws, shares = jax.block_until_ready(
        sample(lambda flat: -jnp.sum((flat / scales) ** 2) / 2, log_likelihood, scales, setting)
    )
    seconds = time.perf_counter() - start
    mean = np.asarray(shares @ jax.lax.map(lambda flat: outputs(unflatten(flat)[0], held_out), draws), float)
    errors = rows.encoding.predictions(mean[:, None])[0] - rows.outcomes[rows.held_out, 0]
    return {"holdout_score": float(np.sqrt(np.mean(errors**2))), "seconds": seconds}
