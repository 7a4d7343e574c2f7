on run {terminalId, shellLine}
	tell application id "com.mitchellh.ghostty"
		-- Ctrl-U first clears whatever was left half typed.
		perform action "text:\\x15" on terminal id terminalId
		input text shellLine to terminal id terminalId
		send key "enter" to terminal id terminalId
	end tell
end run
