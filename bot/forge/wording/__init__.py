"""The wording of everything that the bot says on a forge. Text from users and models goes through `markup`."""
