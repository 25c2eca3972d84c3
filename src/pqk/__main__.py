import sys

from pqk.cli import main

sys.exit(main())
