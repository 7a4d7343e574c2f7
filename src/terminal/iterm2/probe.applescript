if application id "com.googlecode.iterm2" is not running then return "not running"
tell application id "com.googlecode.iterm2" to count of windows
return "allowed"
