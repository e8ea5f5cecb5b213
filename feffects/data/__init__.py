"""Tables, and what is worked out from them before any model is called."""
