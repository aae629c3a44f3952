#!/usr/bin/env bash
# Trains the model in src/mien/vision/keypoints68.onnx, as WORK/student/model.onnx.
# bash tools/shipped_model.sh DATA WORK    (needs the train extra and ffmpeg)
set -euo pipefail
tools=$(cd "$(dirname "$0")" && pwd)
data=$(cd "$1" && pwd)
mkdir -p "$2/frames"
cd "$2"

mien train "$data/300w/train" --recipe teacher -o teacher

if [ ! -e more.json ]; then
  # The other four clips are kept to test on.
  for clip in portrait_d10.mp4 portrait_d18.mp4 portrait_d19.mp4 bird.mkv two_people.gif; do
    ffmpeg -v error -i "$data/video/$clip" -vf framestep=3 -q:v 2 "frames/${clip%.*}-%03d.jpg"
  done
  mien predict teacher "$data/lfw" "$data/wider" frames -o more.json
fi
python "$tools/profiles_from_cfp.py" "$data/cfp" profiles

mien train "$data/300w/train" more.json profiles --from-scratch --epochs 440 -o student
# Then copy it into the package, and run tools/measure_ranges.py.
