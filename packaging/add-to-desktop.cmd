@echo off
rem Lets this folder's gdviz open .gdviz files, for the current user.
reg add "HKCU\Software\Classes\.gdviz" /ve /d "gdviz.experiment" /f
reg add "HKCU\Software\Classes\gdviz.experiment\DefaultIcon" /ve /d "%~dp0gdviz.exe,0" /f
reg add "HKCU\Software\Classes\gdviz.experiment\shell\open\command" /ve /d "\"%~dp0gdviz.exe\" \"%%1\"" /f
