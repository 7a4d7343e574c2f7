-- Opens a tab in a session's window, or splits that session.
on run {sessionId, whereTo, commandLine, tabTitle}
	tell application id "com.googlecode.iterm2"
		repeat with w from 1 to count of windows
			repeat with t from 1 to count of tabs of window w
				repeat with s from 1 to count of sessions of tab t of window w
					if (id of session s of tab t of window w) is sessionId then
						if whereTo is "tab" then
							tell window w to set newTab to (create tab with default profile command commandLine)
							set newSession to current session of newTab
						else if whereTo is "below" then
							tell session s of tab t of window w to set newSession to (split horizontally with default profile command commandLine)
						else
							tell session s of tab t of window w to set newSession to (split vertically with default profile command commandLine)
						end if
						set name of newSession to tabTitle
						return id of newSession
					end if
				end repeat
			end repeat
		end repeat
	end tell
	error "the session is gone"
end run
