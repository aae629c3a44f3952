// The webcam, with filters and names. Each frame goes to mien and comes back drawn on.

import { post, request, send } from "../api.js";
import { button, fill, h, heading, notice, place } from "../dom.js";
import { refresh, toast } from "../feedback.js";
import { askName } from "../namebox.js";

const ALERTS = {
  eyes_closed: "Eyes closed",
  drowsy: "Drowsy: the eyes are often shut",
  yawn: "Yawn",
};
const CAMERA_ERRORS = {
  NotFoundError: "No camera was found. Plug one in, and try again.",
  NotAllowedError:
    "The browser may not use the camera. Allow that beside the address, and try again.",
  NotReadableError: "The camera is busy. Close the other program that uses it, and try again.",
};

export async function cameraPage() {
  const run = await post("camera");
  const chosen = new Set(run.chosen.length ? run.chosen : ["names"]);
  const video = Object.assign(h("video", { playsinline: true }), { muted: true });
  const screen = h("canvas", { role: "img", "aria-label": "The camera's picture" });
  const [boxes, stage, rate] = [h("div"), h("div"), h("small.rate")];
  const alert = h("div.alert", { role: "alert" });
  const frame = h("div.frame", {}, screen, boxes, alert);
  const watching = h("input", { type: "checkbox" });
  const record = button("", h("span", {}, "Record"), toggleRecording, "R");
  let stream, recorder, latest;
  let isOpen = true;

  async function start() {
    try {
      stream = await navigator.mediaDevices.getUserMedia({ video: { width: 640, height: 480 } });
      if (!isOpen) return stop();
      video.srcObject = stream;
      await video.play();
      fill(stage, frame);
      await play();
    } catch (error) {
      stop();
      const again = button(".primary", "Try again", () => location.reload());
      fill(
        stage,
        notice("camera", "No picture", CAMERA_ERRORS[error.name] ?? error.message, again),
      );
    }
  }

  function stop() {
    if (recorder?.state === "recording") toggleRecording();
    for (const track of stream?.getTracks() ?? []) track.stop();
  }

  /** One frame is under way at a time, and the next is always the newest. */
  async function play() {
    const mirror = h("canvas");
    const shownAt = [];
    const nextFrame = () =>
      new Promise((wake) => {
        video.requestVideoFrameCallback(wake);
        stream.getTracks()[0].onended = wake;
      });
    let fresh = nextFrame();
    while ((await fresh) && isOpen) {
      if (!stream.active) throw new Error("The camera has been unplugged.");
      fresh = nextFrame();
      const body = mirrored(video, mirror);
      const query = { time: performance.now() / 1000, with: [...chosen] };
      const answer = await send("POST", `camera/${run.id}`, { query, body });
      show(
        await createImageBitmap(await answer.blob()),
        JSON.parse(answer.headers.get("x-seen")),
        body,
      );
      shownAt.push(performance.now());
      while (shownAt[0] < shownAt.at(-1) - 1000) shownAt.shift();
      rate.textContent = `${shownAt.length} frames/s`;
    }
  }

  function show(picture, { faces, alerts }, body) {
    if (screen.width !== picture.width || screen.height !== picture.height) {
      Object.assign(screen, { width: picture.width, height: picture.height });
      frame.style.setProperty("--shape", picture.width / picture.height);
    }
    screen.getContext("2d").drawImage(picture, 0, 0);
    picture.close();
    latest = { faces, body };
    const unknown = chosen.has("names") ? faces.filter((face) => !face.name) : [];
    const tracks = unknown.map((face) => face.track).join();
    if (boxes.dataset.tracks !== tracks) fill(boxes, unknown.map(target)).dataset.tracks = tracks;
    unknown.forEach((face, index) => place(boxes.children[index], face.box, screen));
    const text = watching.checked && alerts.length ? ALERTS[alerts[0]] : "";
    if (text && !alert.textContent) beep();
    if (text !== alert.textContent) alert.textContent = text;
  }

  const target = ({ track }) =>
    h("button.target", {
      "aria-label": "Name this person",
      title: "Name this person",
      onclick: () => enroll(track),
    });

  /** From the frame at the click, since people look down to type. */
  async function enroll(track) {
    const { faces, body } = latest;
    const answer = await askName("Who is this?");
    if (!answer) return;
    const name = answer.person?.name ?? answer.name;
    const box = faces.find((face) => face.track === track).box;
    await request("POST", "enroll", { query: { name, box }, body });
    toast(`Enrolled ${name}.`);
    await refresh();
  }

  function toggleRecording() {
    if (recorder?.state === "recording") recorder.stop();
    else {
      recorder = new MediaRecorder(screen.captureStream());
      recorder.ondataavailable = ({ data }) =>
        download(data, data.type.includes("mp4") ? "mp4" : "webm");
      recorder.start();
    }
    record.firstChild.textContent = recorder.state === "recording" ? "Stop and save" : "Record";
    record.classList.toggle("danger", recorder.state === "recording");
  }

  function choice(name) {
    function onclick() {
      if (!chosen.delete(name)) chosen.add(name);
      element.ariaPressed = String(chosen.has(name));
    }
    const label = name.split(/[\\/]/).findLast(Boolean);
    const element = h(
      "button.choice",
      { "aria-pressed": String(chosen.has(name)), onclick },
      h("span.name", {}, label),
    );
    return element;
  }

  const snapshot = () => screen.toBlob((blob) => download(blob, "jpg"), "image/jpeg", 0.95);
  const controls = h(
    "aside.controls",
    {},
    h("div.row", { role: "group", "aria-label": "Filters" }, run.filters.map(choice)),
    h("div.row", {}, button(".primary", "Snapshot", snapshot, "S"), record),
    h("label", {}, watching, "Alert when drowsy"),
    h(
      "small",
      {},
      "Click an Unknown to name them. A photo of someone passes for them, so this is no lock; nor is the alert a safety device.",
    ),
  );
  fill(stage, notice("camera", "Starting the camera", "The browser may ask for your permission."));
  function left() {
    isOpen = false;
    stop();
  }
  return {
    title: "Camera",
    content: [heading("Camera", rate), h("div.photo", {}, stage, controls)],
    shown: start,
    left,
  };
}

/** As in a mirror, before mien writes names on it. */
function mirrored(video, canvas) {
  if (canvas.width !== video.videoWidth || canvas.height !== video.videoHeight) {
    Object.assign(canvas, { width: video.videoWidth, height: video.videoHeight });
  }
  const context = canvas.getContext("2d", { alpha: false, willReadFrequently: true });
  context.setTransform(-1, 0, 0, 1, canvas.width, 0);
  context.drawImage(video, 0, 0);
  // toBlob waits for the page to be idle, which on a busy machine takes up to a second.
  const letters = atob(canvas.toDataURL("image/jpeg", 0.9).split(",")[1]);
  const bytes = new Uint8Array(letters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = letters.charCodeAt(i);
  return new Blob([bytes]);
}

function download(blob, suffix) {
  const stamp = new Date().toLocaleString("sv").replaceAll(":", "");
  const href = URL.createObjectURL(blob);
  h("a", { href, download: `mien ${stamp}.${suffix}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function beep() {
  const audio = new AudioContext();
  const tone = new OscillatorNode(audio, { frequency: 880 });
  tone.connect(new GainNode(audio, { gain: 0.2 })).connect(audio.destination);
  tone.onended = () => audio.close();
  tone.start();
  tone.stop(0.4);
}
