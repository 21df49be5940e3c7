"""Logging to MLflow. The Optuna study is the record of a sweep, and MLflow holds a copy."""
