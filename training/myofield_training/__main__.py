"""`torchrun -m myofield_training`, which is `myofield-train` in several processes."""

from myofield_training.cli import main

main()
