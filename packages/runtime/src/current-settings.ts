import { environment } from "./platform/process.ts";
import { ExitCode, fail } from "./report/warnings.ts";
import { parseSettings, type Settings, SettingsError } from "./settings.ts";

function readSettings(): Settings {
  try {
    return parseSettings(environment);
  } catch (error) {
    if (error instanceof SettingsError) fail(error.message, ExitCode.usage);
    throw error;
  }
}

export const settings: Settings = readSettings();
