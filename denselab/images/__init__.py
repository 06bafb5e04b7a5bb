"""Image preprocessing: pixel layouts, deslanting, data augmentation, direction features and digit extraction."""
