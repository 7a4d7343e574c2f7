on run argv
	set terminalId to item 1 of argv
	repeat with i from 2 to count of argv
		set keyName to item i of argv
		tell application id "com.mitchellh.ghostty" to send key keyName to terminal id terminalId
	end repeat
end run
