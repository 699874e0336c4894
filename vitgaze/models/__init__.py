"""The timm backbone, checkpoint layouts and class-token attention."""
