"""Learn regimes from labelled examples, and name them in new data.

  shiftline classify train recording.csv --label state --model regimes.npz
  shiftline classify predict new.csv --model regimes.npz

By default the file is one recording, and each run of equal labels is an example; rows with an
empty label are left out. `predict` cuts a new recording into stretches and labels each.
With --rows, each row is a whole series, as in the UCR archive. With --by, a column says which
series each row belongs to. `predict` reads its file the way that `train` did.
"""

import argparse

from shiftline.cli.source import add_reading_arguments
from shiftline.core.errors import InputError
from shiftline.core.files import check_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    steps = parser.add_subparsers(dest="step", metavar="STEP", required=True)
    train = steps.add_parser("train", help="learn from a labelled file, and save the model")
    predict = steps.add_parser("predict", help="label a new file with a saved model")
    for step in (train, predict):
        step.description, step.formatter_class = __doc__, argparse.RawDescriptionHelpFormatter
        step.add_argument("file", help="a table, or - for standard input")
        step.add_argument("-m", "--model", metavar="FILE", required=True, help="the model file")
        step.add_argument("--by", metavar="NAME", help="the column that names each series")
        step.add_argument("--device", default="cpu", help="cpu (default), cuda or cuda:N")
    train.add_argument("--label", metavar="NAME", help="the column of labels (default: found)")
    train.add_argument("--rows", action="store_true", help="each row is a whole series")
    train.add_argument(
        "--window", type=int, metavar="N", help="samples of a recording to judge at once"
    )
    train.add_argument("--seed", type=int, default=0, help="decides which laws are drawn")
    predict.add_argument(
        "--label", metavar="NAME", help="true labels, to report accuracy (default: as trained)"
    )
    predict.add_argument(
        "--at", metavar="I,J", help="cut a recording at these samples (default: found)"
    )
    predict.add_argument("--json", action="store_true", help="print JSON instead of a table")
    predict.add_argument("-o", "--output", metavar="FILE", help="write a CSV file; - prints it")
    for step in (train, predict):
        add_reading_arguments(step)


def run(args: argparse.Namespace) -> int:
    if args.step == "train":
        check_output(args.model, args.file)
    elif args.output not in (None, "-"):
        check_output(args.output, args.file)
        check_output(args.output, args.model)
    elif args.output and args.json:
        raise InputError("--json and -o - would both print; leave one out")

    from shiftline.cli import classifying
    from shiftline.core.device import gpu_device

    gpu_device(args.device)
    (classifying.train if args.step == "train" else classifying.predict)(args)
    return 0
