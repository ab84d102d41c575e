"""A head on a frozen encoder: each state is a direction among its whitened states."""
