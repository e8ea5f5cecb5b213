"""Pictures of results. Nothing here sees a model, and only `canvas` may import pyplot."""
