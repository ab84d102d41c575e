"""An experiment: its YAML file, its work directory, and the jobs of each stage."""
