on run {terminalId, tabTitle}
	tell application id "com.mitchellh.ghostty" to perform action ("set_tab_title:" & tabTitle) on terminal id terminalId
end run
