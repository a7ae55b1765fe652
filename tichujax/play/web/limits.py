"""The limits of one server, which the manual lists too."""

NAME = 40  # characters
MESSAGE = 16 * 2**10  # bytes, from a page to its table or to the lobby
UPLOAD = 2**20  # bytes
UPLOADED_ROUNDS = 100
PAGES_AT_A_SEAT = 4
OPEN_TABLES = 100  # in memory; one that nobody sits at makes room for another
STORED_TABLES = 2_000
GAMES_AT_A_TABLE = 500
WAITING_FOR_THE_COACH = 4  # requests
CONNECTIONS = 1_000
