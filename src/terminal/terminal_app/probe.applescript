if application id "com.apple.Terminal" is not running then return "not running"
tell application id "com.apple.Terminal" to count of windows
return "allowed"
