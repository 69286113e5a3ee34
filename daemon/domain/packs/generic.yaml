# The built-in checks execute nothing and are always on, so this pack adds no command.
commands: []
