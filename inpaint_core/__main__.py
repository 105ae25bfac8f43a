from inpaint_core.cli import main

main(prog_name="inpaint-bench")
