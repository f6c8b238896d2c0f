"""PhyNN in torch, its fused CPU kernel, and training."""
