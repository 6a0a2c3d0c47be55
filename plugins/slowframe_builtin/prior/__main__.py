"""Train the prior from a seed, on rendered scenes alone, and write FOLDER/weights.npz."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from lightning.pytorch.callbacks import LambdaCallback
from tqdm import tqdm

from slowframe.fit_store import FitStore
from slowframe.fitting.module import seeded
from slowframe.fitting.options import Fitting
from slowframe.fitting.trainer import fit
from slowframe.process import tune_process
from slowframe.run import Run
from slowframe_builtin.flow import Dis
from slowframe_builtin.losses import Charbonnier
from slowframe_builtin.motion.field import Effort
from slowframe_builtin.optimizers.soap import Soap
from slowframe_builtin.prior.network import WEIGHTS_NAME
from slowframe_builtin.prior.training import EPSILON_LEVELS, PriorTraining
from slowframe_builtin.schedules import Cosine


def main(words: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m slowframe_builtin.prior", description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, default=24_000)
    parser.add_argument("--accelerator", choices=("auto", "cpu", "cuda"), default="cpu")
    given = parser.parse_args(words)
    run = Run()
    run.fits = FitStore(given.folder)
    given.folder.mkdir(parents=True, exist_ok=True)
    if run.fits.load(WEIGHTS_NAME) is not None:
        parser.error(f"{given.folder} has weights already; give another folder")
    fitting = Fitting(
        steps=given.steps,
        lr=4e-3,
        seed=given.seed,
        loss=Charbonnier(weight=1, epsilon=EPSILON_LEVELS / 255),
        optimizer=Soap(betas=(0.9, 0.98), refresh_steps=40, largest_side=320),
        schedule=Cosine(warmup=0.01),
        accelerator=given.accelerator,
        precision="32-true",
        trainer_arguments=lambda: {"callbacks": []},
    )
    flow = Dis(patch=8, stride=4, finest=0, refinement=2, smoothness=10, normalize=True)
    tune_process()
    with seeded(given.seed):
        training = PriorTraining(fitting, Effort(1, flow, matching=True))
    with tqdm(total=given.steps, unit=" steps", mininterval=5) as bar:
        count = LambdaCallback(on_train_batch_end=lambda *_: bar.update())
        fit(training, WEIGHTS_NAME, run, [count])


if __name__ == "__main__":
    main()
