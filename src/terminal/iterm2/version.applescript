return version of application id "com.googlecode.iterm2"
