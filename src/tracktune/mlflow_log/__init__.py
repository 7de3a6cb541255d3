"""Everything that talks to MLflow. Importing any of it leaves the process's environment as it was."""
