import subprocess
import sys


def test_every_listed_name_loads_after_a_bare_import():
    program = "import shiftline as s; [getattr(s, n) for n in dir(s)]; print(s.fleet.__name__)"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.strip() == "shiftline.fleet", done.stderr
