"""One public function a file, and the steps that they share."""
