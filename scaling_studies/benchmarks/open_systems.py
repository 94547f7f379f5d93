"""Lindblad evolution, and dissipative and driven reservoirs, beside QuTiP's `mesolve`.

The system is the mixed-field Ising chain, with decay at the rate 0.1 on every site.
"""

from functools import partial

import numpy as np
from harness import Case, main

import sparsekrylov as sk

DECAY, T, V, NOISE = 0.1, 2.0, 10, 1e-3
TIMES = {8: 5.0, 9: 2.0, 10: 1.0, 12: 0.5}
STEPS, PEER_STEPS = 10_000, 20
# The fastest of mesolve's integrators here, at tolerances that bring it within 1e-8.
MESOLVE = {"method": "dop853", "rtol": 1e-7, "atol": 1e-9, "nsteps": 10**6}


def inputs(count):
    return np.random.default_rng(0).uniform(-1, 1, count)


def open_chain(n):
    return sk.Lindblad(sk.mixed_field_ising(n), decay=DECAY)


def in_qutip(n):
    """H, the jumps, Z0 and the sum of X."""
    import qutip

    def on(site, operator):
        return qutip.expand_operator(operator, [2] * n, site).to("csr")

    H = qutip.Qobj(sk.mixed_field_ising(n).tocsr(), dims=[[2] * n] * 2)
    jumps = [DECAY**0.5 * on(site, qutip.sigmam()) for site in range(n)]
    return H, jumps, on(0, qutip.sigmaz()), sum(on(site, qutip.sigmax()) for site in range(n))


def our_evolution(n):
    """<Z0> at the end, from all spins up. It takes the whole operator, as mesolve the state."""
    H = sk.mixed_field_ising(n)
    return lambda: sk.evolve(sk.Lindblad(H, decay=DECAY), "Z0", TIMES.get(n, 1))[0, 0].real


def mesolve_evolution(n):
    import qutip

    H, jumps, Z, _ = in_qutip(n)
    rho, options = qutip.basis([2] * n).proj().to("dense"), MESOLVE | {"matrix_form": True}
    times = [0, TIMES.get(n, 1)]
    return lambda: qutip.mesolve(H, rho, times, jumps, e_ops=[Z], options=options).expect[0][-1]


def same_value(n, value, others):
    assert abs(value) < 1
    for theirs in others.values():
        assert abs(theirs - value) < 1e-8


def settings(n, driven):
    drive = {"drive": {f"X{site}": 1 for site in range(n)}, "input_sites": []} if driven else {}
    return {"H": open_chain(n), "observables": "Z0", "T": T, "V": V} | drive


def our_run(n, driven):
    """The time includes building the reservoir and its maps."""
    return lambda: sk.Reservoir(**settings(n, driven)).run(inputs(STEPS))[:PEER_STEPS]


def mesolve_loop(n, driven, one_solver=False):
    """A call of mesolve for each input, or one solver for all, which builds its Liouvillian once.

    The ratio of times must be multiplied by STEPS / PEER_STEPS.
    """
    import qutip

    H, jumps, Z, drive = in_qutip(n)
    L = qutip.liouvillian(H, jumps)
    if driven:
        L = qutip.QobjEvo([L, [qutip.liouvillian(drive), lambda t, u: u]], args={"u": 0.0})
    options, times = MESOLVE | {"store_final_state": True}, np.linspace(0, T, V + 1)
    solver = qutip.MESolver(L, options=options)

    def run():
        rho, rows = qutip.maximally_mixed_dm([2] * n).to("dense"), []
        for u in inputs(PEER_STEPS):
            if not driven:
                site = qutip.Qobj(np.sqrt([(1 - u) / 2, (1 + u) / 2])).proj()
                rho = qutip.tensor(site, rho.ptrace(range(1, n)))
            if one_solver:
                result = solver.run(rho, times, e_ops=[Z], args={"u": u} if driven else None)
            else:
                now = H + u * drive if driven else H
                result = qutip.mesolve(now, rho, times, jumps, e_ops=[Z], options=options)
            rho = result.final_state
            rows.append(result.expect[0][1:].real)
        return np.array(rows)

    return run


def same_features(n, features, others):
    for theirs in others.values():
        np.testing.assert_allclose(features, theirs, atol=1e-7)


def capacity(n, driven, method="exact"):
    steps = None if method == "exact" else 5000
    return lambda: sk.reservoir_ipc(**settings(n, driven), noise=NOISE, method=method, steps=steps)


def agree(n, exact, others):
    assert abs(others["covariance"].value - exact.value) < 4 * others["covariance"].error


def single_steps(n, by_resume=False):
    reservoir, u = sk.Reservoir(**settings(n, False), noise=NOISE, seed=0), inputs(STEPS).tolist()
    if by_resume:
        return lambda: [reservoir.run([x], resume=True)[0] for x in u]
    return lambda: [reservoir.step(x) for x in u]


def same_rows(n, rows, others):
    np.testing.assert_allclose(rows, others["resume"], atol=10 * NOISE)


KINDS = {"dissipative": False, "driven": True}
CASES = [
    *(
        Case(
            f"Evolution to t = {t:g}", n, our_evolution, same_value, {"mesolve": mesolve_evolution}
        )
        for n, t in TIMES.items()
        if n < 12
    ),
    Case(f"Large evolution to t = {TIMES[12]:g}", 12, our_evolution, same_value),
    *(
        Case(
            f"{STEPS:,} {kind} steps",
            n,
            partial(our_run, driven=driven),
            same_features,
            {
                f"{PEER_STEPS} steps by mesolve": partial(mesolve_loop, driven=driven),
                "by one MESolver": partial(mesolve_loop, driven=driven, one_solver=True),
            },
            warm_up=3,
        )
        for kind, driven in KINDS.items()
        for n in (4, 5, 6)
    ),
    *(
        Case(
            f"Exact IPC, {kind}",
            n,
            partial(capacity, driven=driven),
            agree,
            {"covariance": partial(capacity, driven=driven, method="covariance")},
            warm_up=3,
        )
        for kind, driven in KINDS.items()
        for n in (4, 5)
    ),
    Case(
        f"{STEPS:,} calls of step",
        4,
        single_steps,
        same_rows,
        {"resume": partial(single_steps, by_resume=True)},
    ),
]

if __name__ == "__main__":
    main(CASES)
