from osda.cli import run

run()
