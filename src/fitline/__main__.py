import sys

from fitline.apps.cli import main

sys.exit(main())
