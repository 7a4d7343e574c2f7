if application id "com.mitchellh.ghostty" is not running then return "not running"
-- Opens nothing, but needs all that a new tab needs: the dictionary, the setting and consent.
tell application id "com.mitchellh.ghostty" to new surface configuration
return "allowed"
