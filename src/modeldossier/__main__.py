import sys

from modeldossier.cli import main

sys.exit(main())
