tell application id "com.mitchellh.ghostty" to return id of every terminal
