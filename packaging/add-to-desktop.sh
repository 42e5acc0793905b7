#!/bin/sh
# Adds this folder's gdviz to your application menu, and lets it open .gdviz files.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
share=${XDG_DATA_HOME:-$HOME/.local/share}
mkdir -p "$share/applications" "$share/mime/packages" "$share/icons/hicolor/scalable/apps"
cp "$here/gdviz.svg" "$share/icons/hicolor/scalable/apps/"
cp "$here/gdviz-mime.xml" "$share/mime/packages/"
{ grep -v '^Exec=' "$here/gdviz.desktop"; printf 'Exec="%s/gdviz" %%f\n' "$here"; } > "$share/applications/gdviz.desktop"
if command -v update-mime-database > /dev/null; then update-mime-database "$share/mime"; fi
if command -v update-desktop-database > /dev/null; then update-desktop-database "$share/applications"; fi
