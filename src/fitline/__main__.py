import sys

from fitline.apps.cli import start

sys.exit(start())
