"""Generated left ventricles and their motion, healthy and diseased."""
