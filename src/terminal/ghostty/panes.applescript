-- Up to 1.3.1 a terminal has no `tty`. The word is then taken for a variable, and this fails.
if application id "com.mitchellh.ghostty" is not running then return ""
set paneList to ""
tell application id "com.mitchellh.ghostty"
	repeat with i from 1 to count of terminals
		set paneList to paneList & (id of terminal i) & " " & (tty of terminal i) & ","
	end repeat
end tell
return paneList
