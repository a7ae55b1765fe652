"""The card table in the browser. Only `app` needs the `web` extra.

`app` routes a seat's link through the `Lobby` to a `Room`, which has one table's clock and open
pages. The room's `Host` deals and saves, and its `Session` decides who may do what in the current
game. `view` makes what each seat is sent. `page/` is plain JavaScript and CSS, and draws what a
game's `Scene` and `Dialogue` give it.
"""
