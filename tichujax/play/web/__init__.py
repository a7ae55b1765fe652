"""The card table in the browser. Only `app` and `guard` need the `web` extra."""
