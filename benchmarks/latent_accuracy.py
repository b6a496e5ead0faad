"""False alarms, power and the sampler's calibration, on simulated days of minute readings.

python benchmarks/latent_accuracy.py [alarms] [awkward] [faint] [columns] [power] [seeds] [ranks]
"""

import argparse
import warnings
from collections import Counter

import numpy as np
from harness import print_header, print_row
from latent_worlds import AWKWARD, NOISE_SD, PLANTED, QUIET, SWITCHING, meter, sensors, switch

from shiftline.fleet.modes import Search
from shiftline.latent import ConvergenceWarning, certify, latent_model
from shiftline.latent.likelihoods import spectral_whittle, switching_ar

MODELS = {"spectral": spectral_whittle(), "AR": switching_ar()}
BUDGET = {"chains": 2, "draws": 400, "warmup": 400}
SEED = 20_270


def generators(name, count):
    return (np.random.default_rng([SEED, i, *name.encode()]) for i in range(count))


def claims(model, name, world, count):
    """The shares of worlds in which a mechanism fires, and in which `certify` rejects."""
    detector, found = latent_model(model, **BUDGET), []
    for i, rng in enumerate(generators(name, count)):
        x = world(rng)
        p = certify(x, model=model, n_null=39, stop_after=2, seed=i).p_value
        found.append((bool(detector.fired(x, i)), p <= 0.05))
    return np.mean(found, axis=0)


def alarms(count):
    print_header("Likelihood", "World", "Any mechanism fires", "`certify` at 0.05")
    for label, model in MODELS.items():
        found = []
        for name, world in QUIET.items():
            found.append(claims(model, name, world, count))
            print_row(label, name, *(f"{share:.1%}" for share in found[-1]))
        print_row(label, "all five", *(f"{share:.1%}" for share in np.mean(found, axis=0)))


def verdicts(worlds, count):
    """The shares in which `certify` rejects with the command's model, and it also fires."""
    print_header("World", "`certify` at 0.05", "The answer is yes")
    model = Search(states="levels").subject(**BUDGET)
    for name, world in worlds.items():
        found = []
        for i, rng in enumerate(generators(name, count)):
            x = world(rng)
            rejects = certify(x, model=model, n_null=19, stop_after=1, seed=i).p_value <= 0.05
            found.append((rejects, rejects and bool(model.fired(x, i))))
        print_row(name, *(f"{share:.0%}" for share in np.mean(found, axis=0)))


def awkward(count):
    verdicts(AWKWARD, count)


def faint(count):
    verdicts(SWITCHING, count)


def columns(count):
    print_header("Noise in common", "No switch", "One column shifts", "All four shift")
    detector = latent_model(MODELS["spectral"], **BUDGET)
    shifts = 3 * NOISE_SD * np.array([[0, 0, 0, 0], [1, 0, 0, 0], [1, 1, 1, 1]])
    kinds = {"none": (0,), "50%": (0.5,), "90%": (0.9,), "30%, and the rest white": (0.3, 0)}
    for name, kind in kinds.items():
        fired = []
        for i, rng in enumerate(generators(name, count)):
            x, on = sensors(rng, 4, *kind), switch(rng)
            fired.append([bool(detector.fired(x + np.outer(on, shift), i)) for shift in shifts])
        print_row(name, *(f"{share:.1%}" for share in np.mean(fired, axis=0)))


def power(count):
    print_header("Likelihood", "Change", "It alone fires", "With another", "Missed", "Rows right")
    for label, model in MODELS.items():
        for block in model.blocks:
            outcomes, right = Counter(), []
            for i, rng in enumerate(generators(block, count)):
                on = switch(rng)
                result = latent_model(model, seed=i, **BUDGET).run(PLANTED[block](rng, on))
                fired = result.fired()
                outcomes["missed" if block not in fired else min(len(fired), 2)] += 1
                right.append(np.mean(result.tick_path() == on))
            shares = (outcomes[1], outcomes[2], outcomes["missed"])
            print_row(label, block, *(f"{n / count:.1%}" for n in shares), f"{np.mean(right):.1%}")


def seeds(_):
    print_header(
        "Sampler seeds", "Only `level` fires", "Least agreement", "Control quiet", "p = 0.1"
    )
    (reading, on), control = meter(1.0, seed=4), meter(0.0, seed=0)[0]
    level = quiet = floor = 0
    agreement = 1.0
    for seed in range(40):
        detector = latent_model(seed=seed, **BUDGET)
        result = detector.run(reading)
        level += result.fired() == ("level",)
        agreement = min(agreement, np.mean(result.tick_path() == on))
        quiet += not detector.run(control).fired()
        floor += certify(reading, model=detector, n_null=9, seed=seed).p_value == 0.1
    print_row(40, level, f"{agreement:.1%}", quiet, floor)


def ranks(count):
    from latent_calibration import rank_table

    rank_table(count, SEED)


if __name__ == "__main__":
    every = seeds, alarms, awkward, faint, columns, power, ranks
    studies = {study.__name__: study for study in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=list(studies))
    parser.add_argument("--worlds", type=int, default=200)
    args = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    for name in args.studies:
        studies[name](args.worlds)
        print()
