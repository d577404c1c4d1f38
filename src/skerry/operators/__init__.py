"""Selection and variation, as kernels that algorithms call."""
