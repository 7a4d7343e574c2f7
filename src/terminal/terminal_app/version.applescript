return version of application id "com.apple.Terminal"
