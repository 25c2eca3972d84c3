from pqk.cli import program

program()
