judge() { [ "$(cat "$1")" = "$2" ] && echo 1 || echo 0; }
