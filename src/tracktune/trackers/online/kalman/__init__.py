"""`kalman`, this project's own online tracker."""
