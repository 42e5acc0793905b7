# The PyInstaller recipe for Linux, Windows and macOS. Run it through packaging/bundle.py.

import os
import re
import shutil
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

HERE = Path(SPECPATH)
ROOT = HERE.parent
UNUSED_MODULES = [
    *("keras", "tensorboard", "h5py", "grpc", "clang", "rich", "pygments", "tkinter", "av", "pip"),
    *("readline", "_gdbm", "_dbm"),  # their libraries are under the GPL
    *("PySide6.QtNetwork", "PySide6.QtQml", "PySide6.QtQuick", "PySide6.QtDBus", "PIL._avif", "PIL._webp"),
]
UNUSED_FILES = re.compile(
    r"tensorflow/include/|\.(h|inc|lib|a|pyi)$|pyqtgraph/(examples|colors/maps|icons/peegee)"
    r"|Qt6?(Quick|Qml|VirtualKeyboard|Pdf|Network|EglF[Ss]|Wayland)|/translations/(?!qtbase_ko)"
    r"|plugins/(egldevice|generic|tls|network|wayland|platformthemes/libqgtk|imageformats/(lib)?q(?!svg|ico))"
    r"|platforms/libq(eglfs|linuxfb|vnc|vkkhr|minimal|wayland)|Qt6WlShell|stablehlo_extension|_xla_ops\.so"
    # What only the GTK theme above would have needed.
    r"|^lib(g[dt]k|atk|atspi|cairo|pango|epoxy|pixman|thai|datrie|fribidi|gio-|gmodule|gbm|jpeg\.)"
)

if sys.platform == "win32":  # where conda's Python keeps the libraries of ctypes, ssl and others
    os.environ["PATH"] += os.pathsep + str(Path(sys.base_prefix, "Library", "bin"))

analysis = Analysis(
    [str(ROOT / "gdviz" / "__main__.py")],
    pathex=[str(ROOT)],
    hiddenimports=collect_submodules("gdviz") + collect_submodules("chardet"),
    datas=collect_data_files("gdviz") + collect_data_files("chardet") + copy_metadata("gdviz"),
    excludes=UNUSED_MODULES,
    module_collection_mode={"tensorflow": "pyz"},  # its sources serve only AutoGraph, which is off
)
binaries, datas = (
    [entry for entry in entries if not UNUSED_FILES.search(Path(entry[0]).as_posix())]
    for entries in (analysis.binaries, analysis.datas)
)
icon = str(ROOT / "assets" / "icon.png")
executable = EXE(
    PYZ(analysis.pure),
    analysis.scripts,
    exclude_binaries=True,
    name="gdviz",
    icon=None if sys.platform == "linux" else icon,
    hide_console="hide-early" if sys.platform == "win32" else None,
)
collected = COLLECT(executable, binaries, datas, name="gdviz")
folder = Path(DISTPATH) / "gdviz"

if sys.platform == "linux":
    # Symbol tables are much of these. Other libraries are already stripped, or would break.
    for library in [
        *folder.rglob("tensorflow/**/*.so*"),
        *folder.rglob("libpython*"),
        *folder.rglob("lib-dynload/*.so"),
    ]:
        if not library.is_symlink():
            subprocess.run(["strip", "--strip-unneeded", library], check=True)
    for name in ("gdviz.desktop", "gdviz-mime.xml", "add-to-desktop.sh"):
        shutil.copy(HERE / name, folder)
    shutil.copy(ROOT / "gdviz" / "resources" / "icon.svg", folder / "gdviz.svg")
elif sys.platform == "win32":
    shutil.copy(HERE / "add-to-desktop.cmd", folder)

shutil.copy(ROOT / "LICENSE", folder)
notices = [(HERE / "NOTICE.txt").read_text("utf-8")]
notices += [text.read_text("utf-8") for text in sorted((HERE / "licenses").glob("*.txt"), reverse=True)]
for package in sorted(distributions(), key=lambda package: package.name.lower()):
    about = package.metadata
    notices.append(
        f"{'=' * 78}\n{package.name} {package.version}: {about['License-Expression'] or about['License']}"
    )
    texts = [
        file
        for file in package.files or ()
        if re.search(r"(?i)^(licen[cs]e|copying|notice|third_party_notices)", file.name)
    ]
    notices += [
        file.locate().read_text("utf-8", "replace")
        for file in texts
        if file.locate().is_file() and file.suffix != ".pyc"
    ]
(folder / "THIRD-PARTY-LICENSES.txt").write_text("\n\n".join(dict.fromkeys(notices)), "utf-8")

if sys.platform == "darwin":
    document = {
        "CFBundleTypeName": "gdviz experiment",
        "CFBundleTypeExtensions": ["gdviz"],
        "CFBundleTypeRole": "Editor",
    }
    licences = [("THIRD-PARTY-LICENSES.txt", str(folder / "THIRD-PARTY-LICENSES.txt"), "DATA")]
    plist = {"CFBundleDocumentTypes": [document], "LSBackgroundOnly": False, "NSHighResolutionCapable": True}
    BUNDLE(
        collected,
        licences,
        name="gdviz.app",
        icon=icon,
        bundle_identifier="org.gdviz.gdviz",
        info_plist=plist,
    )
