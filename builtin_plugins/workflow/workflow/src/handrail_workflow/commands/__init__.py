"""The command line. It needs the files of the project and nothing else."""
