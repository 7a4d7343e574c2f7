return version of application id "com.mitchellh.ghostty"
